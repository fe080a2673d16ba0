"""What a column's name says about its role, in any spelling and a few languages."""

import re
import unicodedata

_WORDS = {
    "open": "open opening eroffn eroffnung eroffnungskurs erster ouverture ouv apertura abertura",
    "high": "high highest max hoch hochst haut maximo maxima massimo",
    "low": "low lowest min tief tiefst bas minimo minima",
    "close": "close closing schluss schlusskurs zuletzt cloture dernier cierre ultimo fechamento "
    "chiusura",
    "volume": "volume vol volumen volumefrom volumes tickvol",
    "price": "price prices last rate kurs preis prix cours precio preco prezzo",
    "time": "time timestamp date datetime unix epoch day ts datum zeit fecha data heure hora",
}
_ROLE_OF = {word: role for role, words in _WORDS.items() for word in words.split()}
_LETTERS = dict(zip("ohlcvt", ("open", "high", "low", "close", "volume", "time"), strict=True))
_JOINED = re.compile("(open|close|start|end)(time|timestamp|ts|date|price)|(time)(open|close)")
_DERIVED = re.compile(
    r"prev|previous|change|chg|pct|percent|%|return|returns|diff|lag|interest|taker|quote|cap|"
    r"weighted|avg|average|mean|[se]?ma\d*|log|predicted|next|24h|52"
)
_ENDING = re.compile(
    r"end(e|ed|ing|time|timestamp|date|ts|zeit)?|closed|schlusszeit|until|snap(ped|shot)"
)
_FILLER = {"adj", "adjusted", "plus", "total"}
_SYMBOL = {"symbol", "ticker", "pair", "market", "coin", "asset", "instrument", "name", "slug"}
_ZONE = re.compile(
    r"(time|zeit)zone|^tz|tz$|^zone(id|name)?$|^(utc|gmt|time)?offset|^fuseau|^fuso|^zonahoraria"
)


def words(name: str) -> list[str]:
    """`timeOpen`, `Time_Open*` and `1. time open` all give time, open."""
    plain = re.sub(r"[\u0300-\u036f]|^\d[a-z]?\. ", "", unicodedata.normalize("NFKD", name))
    return re.findall(r"[^\W_]+|%", re.sub("(?<=[a-z]{2})(?=[A-Z][a-z])", " ", plain).lower())


def roles(name: str) -> set[str]:
    """Which of time, price and the `COLUMNS` the name mentions."""
    parts = words(name)
    if len(parts) == 1 and parts[0] in _LETTERS:
        return {_LETTERS[parts[0]]}
    joined = _JOINED.fullmatch("".join(parts))
    return {_ROLE_OF[word] for word in (joined.groups() if joined else parts) if word in _ROLE_OF}


def rank(name: str, role: str) -> int | None:
    """How well `name` fits one of the `COLUMNS`: 0 is best, and None is not at all."""
    mentioned, parts = roles(name), words(name)
    if any(_DERIVED.fullmatch(word) for word in parts):
        return None
    if mentioned - {"price"} == {role}:
        if role == "volume":  # `volume` beside `volume_btc` may be the one in money
            return int("tickvol" in parts)
        return 2 * bool({"adj", "adjusted"} & set(parts[:2])) + bool(qualifier(name))
    return 4 + bool(qualifier(name)) if role == "close" and mentioned == {"price"} else None


def qualifier(name: str) -> str:
    """What the name says besides the role: `BTC-USD` for `Close BTC-USD`."""
    parts = words(name)
    other = [word for word in parts if word not in _ROLE_OF and word not in _FILLER]
    return "-".join(other).upper() if len(parts) > 1 else ""


def is_bare(name: str) -> bool:
    """Whether the name says nothing of what the column holds, as `BTC-USD` does."""
    return not roles(name) and not any(map(_DERIVED.fullmatch, words(name)))


def time_rank(name: str) -> int:
    """A bar's opening time is best, its closing time worst."""
    mentioned = roles(name)
    if {"high", "low"} & mentioned or names_closing_time(name):
        return 3
    if "time" in mentioned and "open" in mentioned:
        return 0
    return 1 if "time" in mentioned else 2


def names_closing_time(name: str) -> bool:
    """Whether times under this name mark a bar's end. A snapshot's price is a close, too."""
    return "close" in roles(name) or any(map(_ENDING.fullmatch, words(name)))


def names_symbol(name: str) -> bool:
    return "".join(words(name)).removesuffix("id") in _SYMBOL


def names_zone(name: str) -> bool:
    return bool(_ZONE.search("".join(words(name))))


def same(one: str, other: str) -> bool:
    """Whether two names differ at most in letter case and punctuation."""
    return "".join(words(one)) == "".join(words(other))
