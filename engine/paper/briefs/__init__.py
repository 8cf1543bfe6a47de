"""What an evening hands to a trader: the order sheet, a terminal's tables and the brief."""
