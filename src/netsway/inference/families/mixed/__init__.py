"""A few waves of many people, who differ only in level."""
