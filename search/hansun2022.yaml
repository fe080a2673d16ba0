# Hansun, Wicaksana and Khaliq (2022), "Multivariate cryptocurrency prediction: comparative
# analysis of three recurrent neural networks approaches". "Open" marks a choice that the paper
# leaves open.
coins: [btc, eth, ada, usdt, bnb]
source: yahoo
interval: 1d
end: 2021-10-31   # Open: all history up to about when the paper was written.
features: [close, open, high, low, volume]
gaps: fill        # The paper carries missing values forward.
split: [4, 0, 1]
target: price
protocol: paper   # It scales before it splits.

epochs: 50
patience: null
shuffle: false    # Open: unshuffled training comes far closer to the paper's errors.
seeds: 10

# Open: how the paper's t-tests pair their samples. The summary pairs them across coins.
models: [lstm, bilstm, gru]
baselines: [naive]  # The paper has none.
space:
  optimizer: [adam]
  activation: [tanh]       # Open: Keras's default.
  batch_size: [32]
  learning_rate: [0.001]   # Open: Keras's default.
  lookback: [1]            # Open.
