"""C3D on RGB, fused with a 2D-CNN on an optical-flow-guided motion template."""
