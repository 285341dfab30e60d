"""A client of `twofold serve`."""


class Client:
    def __init__(self, url: str, key: str, kb: str) -> None:
        raise NotImplementedError
