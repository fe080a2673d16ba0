# Kang, Lee and Lim (2022): a convolution that feeds two stacked GRUs.
- {type: conv1d, filters: 256, kernel_size: 1}
- {type: gru, units: 256}
- {type: gru, units: 256}
- {type: dense, units: 1}
