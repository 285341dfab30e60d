"""From a request's headers to what its key may do."""

import math
from collections.abc import Mapping

from starlette.exceptions import HTTPException

from twofold.serve.access import Access
from twofold.serve.limits import RateLimiter
from twofold.serve.pool import KbPool


class Authenticator:
    def __init__(self, pool: KbPool, rate: float) -> None:
        self.pool, self._limiter = pool, RateLimiter(rate)

    def authenticate(self, headers: Mapping[str, str]) -> Access:
        """It reads the store, so call it off the event loop."""
        scheme, _, token = headers.get("authorization", "").partition(" ")
        secret = headers.get("x-api-key") or (token if scheme.lower() == "bearer" else "")
        key = self.pool.keys.find(secret.strip())
        if key is None:
            message = "Send a valid key in the x-api-key header. `twofold keys create` makes one."
            raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})
        if wait := self._limiter.wait_for(key.id):
            raise HTTPException(429, "This key is over its rate.", {"Retry-After": str(math.ceil(wait))})
        return Access(self.pool, key)
