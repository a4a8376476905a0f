// Balanced brackets of any depth; a opens and b closes.
alphabet "a" "b"
depth = #"a" - #"b"
out = historically(depth >= 0) && depth == 0
