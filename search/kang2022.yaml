coins: [btc, eth, xrp]
interval: 1m
last: 10080
models: [cnn_gru]
baselines: [naive]
target: price
protocol: paper
gaps: join
split: [6, 0, 1]
epochs: 150
patience: null
space: {lookback: [1]}
