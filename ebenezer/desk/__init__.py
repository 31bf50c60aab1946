"""What news, notes, reports and health share with each other and with the pages."""
