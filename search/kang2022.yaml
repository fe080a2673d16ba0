# Kang, Lee and Lim (2022), "Cryptocurrency Price Prediction with Convolutional Neural Network
# and Stacked Gated Recurrent Unit". "Open" marks a choice that the paper leaves open.
coins: [btc, eth, xrp]
source: bitstamp
interval: 1m

# Open: the paper gives row counts (about a week), not dates. Its BTC figures match 2021-03-30 as
# the test day, and its ETH and XRP minutes, counted from 2021-01-01, end on 2021-10-03.
# For another week, set start and end: they replace these.
dates:
  btc: {start: 2021-03-24, test_start: 2021-03-30, end: 2021-03-30}
  eth: {start: 2021-09-27, test_start: 2021-10-03, end: 2021-10-03}
  xrp: {start: 2021-09-27, test_start: 2021-10-03, end: 2021-10-03}
split: [6, 0, 1]
gaps: join        # The paper drops rows without a price.
target: price     # Min-max scaled closes, as it says. Its flat grid suggests changes: docs/papers.md.
protocol: paper   # Open: its winning cells equal its final test scores, so it chose on the test day.

epochs: 150
patience: null
shuffle: true     # Open: Keras's default.
seeds: 10         # Open: the paper reports single runs.

models: [cnn_gru, simple_rnn, gru, lstm, cnn_lstm, bilstm]
baselines: [naive, arima, prophet, xgboost]  # The paper has no naive row.

# Open: the comparison models' sizes and settings. They are those in configs/models, with Keras's
# default activation and batch size, and Adam.
space:
  optimizer: [adam]
  activation: [tanh]
  batch_size: [32]
  learning_rate: [0.001]
  lookback: [1]   # Open.
spaces:
  cnn_gru:
    optimizer: [adam, sgd, adamax, rmsprop]
    activation: [sigmoid, softmax, relu, tanh, linear]
    batch_size: [16, 32, 64, 128]
