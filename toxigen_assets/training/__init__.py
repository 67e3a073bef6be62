"""What the detector's and the detoxifier's training share."""
