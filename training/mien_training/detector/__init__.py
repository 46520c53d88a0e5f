"""The person detector, trained on real boxes and on pictures that a teacher labels."""
