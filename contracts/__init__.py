"""What the services agree on: messages, queues, and the catalogue of jobs and chains."""
