"""Price files of any usual layout → rows of times and numbers. Each module solves one kind of
difference between layouts, and none knows a vendor."""
