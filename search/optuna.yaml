# A wider space than a grid can cover, searched by Optuna with pruning.
# An axis that a model has no layer for is ignored for that model.
mode: optuna
trials: 40
space:
  optimizer: [adam, adamax, rmsprop]
  activation: [tanh, relu]
  batch_size: [32, 128]
  learning_rate: {low: 1e-4, high: 1e-2, log: true}
  lookback: {low: 1, high: 64, log: true}
  units: [32, 64, 128]
  dropout: {low: 0.0, high: 0.3}
  kernel_size: [1, 3]
  merge_mode: [concat, sum, mul, ave]
