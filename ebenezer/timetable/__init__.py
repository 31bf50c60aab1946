"""When something is next due. Pure: the time always comes in as an argument."""
