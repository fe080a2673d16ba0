"""Where bars can be fetched: any exchange that ccxt knows, and Yahoo."""

import yaml

from cryptotune.bundled import FOLDER
from cryptotune.data.sources.base import Source

DEFAULT = "bitstamp"


def open_source(market: str, coin: str) -> Source:
    """`market` is `bitstamp`, `yahoo` or the like, or names the symbol too: `kraken:XRP/EUR`."""
    name, _, symbol = market.partition(":")
    known = yaml.safe_load((FOLDER / "configs" / "coins.yaml").read_text("utf-8"))
    exceptions = known["symbols"].get(coin, {})
    base, symbol = exceptions.get("base", coin.upper()), symbol or exceptions.get(name)
    # Each library takes long to import, so only the one in use is.
    if name == "yahoo":
        from cryptotune.data.sources.yahoo import Yahoo

        return Yahoo(symbol or f"{base}-USD")
    from cryptotune.data.sources.exchange import Exchange

    return Exchange(name, [symbol] if symbol else [f"{base}/{one}" for one in known["quotes"]])
