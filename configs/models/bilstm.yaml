# Hansun, Wicaksana and Khaliq (2022).
- {type: lstm, units: 100, bidirectional: true, merge_mode: concat}
- {type: dropout, rate: 0.1}
- {type: dense, units: 1}
