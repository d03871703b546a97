"""What was learned: how records become features, and features become codes."""
