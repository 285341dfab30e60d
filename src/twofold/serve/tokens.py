"""Short-lived tokens, which a backend gets for its secret key and hands to a signed-in customer's browser.

A token is a JSON Web Token with an Ed25519 signature. The signing key is derived from the secret key each time that
the backend sends it, and the store keeps only the half that verifies. So neither a token nor a copy of the store gives
away the key, or lets anyone make a token.
"""

import hmac
import time
from collections.abc import Sequence
from dataclasses import dataclass

import jwt
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from pydantic import BaseModel, ValidationError

from twofold.errors import InvalidInput
from twofold.records import Key
from twofold.serve.keys import Keys
from twofold.serve.origins import origin_of

LONGEST_LIFE = 86_400
_PREFIX = "tft_"
_ALGORITHM = "EdDSA"
_LONGEST_TOKEN = 32_000  # Half of what the server takes for a request's URL and headers.
_CLOCK_DRIFT = 300  # The seconds by which the server that made a token may be ahead of this one.


@dataclass(frozen=True)
class TokenRights(Key):
    """What a token may do. It has its key's `id`, and a public key's limits even if it names no origin."""

    @property
    def is_public(self) -> bool:
        return True


class _Claims(BaseModel):
    exp: float
    groups: list[str]
    origins: list[str]


def looks_like_token(secret: str) -> bool:
    return secret.startswith(_PREFIX)


def make_token(keys: Keys, secret: str, groups: Sequence[str], origins: Sequence[str], expires_in: int) -> str:
    """Sign a token, and note in the store what every worker needs to accept it.

    Args:
        keys: The store's keys.
        secret: A valid secret key.
        groups: The groups that the token sees. The caller has checked that the key has them.
        origins: The sites whose pages may send the token.
        expires_in: The seconds for which it is valid.
    """
    sites = list(dict.fromkeys(map(origin_of, origins)))
    signer = Ed25519PrivateKey.from_private_bytes(hmac.digest(secret.encode(), b"twofold token signer", "sha256"))
    key_id = keys.keep_verifier(secret, signer.public_key().public_bytes_raw())
    claims = _Claims(exp=round(time.time() + expires_in, 3), groups=list(groups), origins=sites)
    token = _PREFIX + jwt.encode(
        claims.model_dump(), jwt.Key.load(signer, _ALGORITHM), _ALGORITHM, headers={"kid": key_id}
    )
    if len(token) > _LONGEST_TOKEN:
        raise InvalidInput(f"The token would be over {_LONGEST_TOKEN:,} characters. Name fewer groups or origins.")
    # They outlast the token, so that a page can still read the 401 that tells it to renew.
    keys.keep_token_origins(key_id, sites, until=claims.exp + LONGEST_LIFE)
    return token


def rights_of(keys: Keys, token: str) -> TokenRights | None:
    """None if the token is not genuine or has expired, or if its key was revoked."""
    encoded = token.removeprefix(_PREFIX)
    try:
        found = keys.with_verifier(jwt.get_unverified_header(encoded).get("kid", ""))
        if found is None:
            return None
        key, verifier = found
        public = jwt.Key.load(Ed25519PublicKey.from_public_bytes(verifier), _ALGORITHM)
        # The library would round the expiry down to a whole second.
        signed = jwt.decode(encoded, public, [_ALGORITHM], {"verify_exp": False})
        claims = _Claims.model_validate(signed)
    except (jwt.InvalidTokenError, ValidationError):
        return None
    # Whoever holds the key can sign any claims, so its limits are applied here too.
    if not 0 < claims.exp - time.time() <= LONGEST_LIFE + _CLOCK_DRIFT:
        return None
    if key.groups is not None and not set(claims.groups) <= set(key.groups):
        return None
    return TokenRights(
        key.id, key.name, key.kbs, claims.groups, origins=claims.origins, filter=key.filter, answers=key.answers
    )
