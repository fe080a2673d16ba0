# The plain recurrent network, at the size of gru and lstm.
- {type: simple_rnn, units: 100}
- {type: dropout, rate: 0.1}
- {type: dense, units: 1}
