// (aa)*, which takes the periodic extension. Positions count from 0.
alphabet "a" "b"
out = historically("a") && period(2, 1)
