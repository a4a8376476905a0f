// Contains ab as adjacent tokens, which takes the local extension `ago`.
alphabet "a" "b" "c"
out = #("b" && ago("a", 1)) >= 1
