def parent(wf, input):
    wf.child("parcels", id="p-1")
    wf.wait_any(["yes", "no"])
