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
  # Where several coins share a ticker, Yahoo gives the plain one to the oldest and numbers the rest.
  apt: { yahoo: APT21794-USD }
  arb: { yahoo: ARB11841-USD }
  beam: { yahoo: BEAM28298-USD }
  comp: { yahoo: COMP5692-USD }
  gmx: { yahoo: GMX11857-USD }
  grt: { yahoo: GRT6719-USD }
  hype: { yahoo: HYPE32196-USD }
  imx: { yahoo: IMX10603-USD }
  jup: { yahoo: JUP29210-USD }
  mnt: { yahoo: MNT27075-USD }
  morpho: { yahoo: MORPHO34104-USD }
  pepe: { yahoo: PEPE24478-USD }
  pol: { yahoo: POL28321-USD }
  pump: { yahoo: PUMP36507-USD }
  sky: { yahoo: SKY33038-USD }
  strk: { yahoo: STRK22691-USD }
  stx: { yahoo: STX4847-USD }
  sui: { yahoo: SUI20947-USD }
  super: { yahoo: SUPER8290-USD }
  tao: { yahoo: TAO22974-USD }
  tia: { yahoo: TIA22861-USD }
  ton: { yahoo: TON11419-USD }
  trump: { yahoo: TRUMP35336-USD }
  uni: { yahoo: UNI7083-USD }
  usde: { yahoo: USDE29470-USD }
  zk: { yahoo: ZK24091-USD }
