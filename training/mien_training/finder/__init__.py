"""The person finder, trained on scenes put together from CCP and from person crops."""
