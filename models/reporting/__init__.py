"""What a report is made of, and the findings and figures that every kind of model shares."""
