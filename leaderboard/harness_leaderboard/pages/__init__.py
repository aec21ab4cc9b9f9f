"""What each kind of page shows. The markup is in templates/."""
