"""What every service stands on: settings, database, broker, the step runner, logs and metrics."""
