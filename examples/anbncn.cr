// a^n b^n c^n.
alphabet "a" "b" "c"
// A token is out of order when a later letter has already been seen.
late = "a" && previously(!"a") || "b" && previously("c")
out = historically(!late) && #"a" == #"b" == #"c"
