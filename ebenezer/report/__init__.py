"""The emailed report: what goes in it, and how it looks. The preview uses the same code."""
