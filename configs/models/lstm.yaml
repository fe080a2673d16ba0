# Hansun, Wicaksana and Khaliq (2022).
- {type: lstm, units: 100}
- {type: dropout, rate: 0.1}
- {type: dense, units: 1}
