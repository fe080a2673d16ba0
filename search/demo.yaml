# The whole search on two simulated coins, so it needs no prices and no network.
# sim-walk is a random walk: nothing should beat no change.
# sim-pattern has planted momentum: every model should.
coins: [sim-walk, sim-pattern]
models: [lstm, gru]
last: 5000
