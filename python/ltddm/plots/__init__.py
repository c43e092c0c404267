"""Pictures of events, models and forecasts."""
