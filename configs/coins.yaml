# Which symbol `cryptotune data fetch` asks a source for. `--source NAME:SYMBOL` overrides all this.

# On an exchange, the coin's name in capitals, against the first of these that it trades with.
quotes: [USD, USDT, USDC, EUR]

# On Yahoo, the name in capitals with -USD. Exceptions, for any source:
symbols:
  bitcoin: { base: BTC }
  ethereum: { base: ETH }
  ripple: { base: XRP }
  cardano: { base: ADA }
  tether: { base: USDT }
  solana: { base: SOL }
  dogecoin: { base: DOGE }
  litecoin: { base: LTC }
  xbt: { base: BTC }
  # Yahoo adds a number where several coins share a ticker.
  uni: { yahoo: UNI7083-USD }
  pepe: { yahoo: PEPE24478-USD }
  sui: { yahoo: SUI20947-USD }
  ton: { yahoo: TON11419-USD }
