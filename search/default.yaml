# What a search does without --study. Copy this file to start a study of your own.
# It takes each coin's last 10,080 bars, unless you set last, start or end.
models: [cnn_gru, lstm, bilstm, gru]
baselines: [naive, arima]
features: [close]
target: return
split: [5, 1, 1]
epochs: 150
patience: 5
seeds: 10
space:
  optimizer: [adam, sgd, adamax, rmsprop]
  activation: [sigmoid, softmax, relu, tanh, linear]
  batch_size: [16, 32, 64, 128]
  learning_rate: [0.001]
  lookback: [4]
