"""Around the forecaster: its times, backtests of files, and the watching of logs."""
