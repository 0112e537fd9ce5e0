"""The differential test: every request to a moved host gets the answer that it got before, or a finding says why not."""
