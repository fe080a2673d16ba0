# cnn_gru with LSTMs in place of its GRUs.
- {type: conv1d, filters: 256, kernel_size: 1}
- {type: lstm, units: 256}
- {type: lstm, units: 256}
- {type: dense, units: 1}
