"""How far a series of campaigns has come, in sentences."""

from dataclasses import replace

from netsway.control.weekly import NextCampaign


def progress_sentences(progress: NextCampaign) -> list[str]:
    """Return the summary with its notes apart, so that a front end can spell their options."""
    return [replace(progress, notes=()).summary(), *progress.notes]
