class VoteFamily:
    MEANINGS = {"voter": "", "logistic": ""}
    suits = staticmethod(lambda data: data.binary)
