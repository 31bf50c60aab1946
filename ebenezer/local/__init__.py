"""The private PostgreSQL and RabbitMQ behind `ebenezer up`."""
