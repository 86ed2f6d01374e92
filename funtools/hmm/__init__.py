"""The stacked HMM: from reads to calls, a model and a segmentation."""
