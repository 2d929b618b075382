"""What the views share: what they take and return, slices through the model, and the marks that they have in common."""
