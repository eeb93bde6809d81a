"""The words that open a verdict, whatever the kind of data."""


def found_because(sign: str) -> str:
    return f"The network earns its place: {sign}."


def not_found(absent: bool) -> str:
    if absent:
        return "No influence of any importance is present."
    return "The data cannot tell whether there is influence."
