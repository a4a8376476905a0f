// D_4: balanced brackets nested at most four deep (Example 2.3).
alphabet "a" "b"
depth = #"a" - #"b"
out = historically(0 <= depth <= 4) && depth == 0
