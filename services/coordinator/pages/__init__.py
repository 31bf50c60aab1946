"""The pages. They read through the API's own functions, and their forms are sent to the API."""
