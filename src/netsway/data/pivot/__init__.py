"""The path that all layouts of opinions share: from columns with roles to samples by agents."""
