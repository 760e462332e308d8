* A StrongARM comparator on square-law transistors, which needs no PDK. It stands for no real process.

* Each device draws its own threshold and gain error, by Pelgrom's law. Sizes are in micrometres.
.param a_vt=5m a_beta=0.01

.subckt nfet d g s b w=0.42 l=0.18
vmismatch g gate {agauss(0, a_vt / sqrt(w * l), 1)}
m1 d gate s b nch w={w * 1u * (1 + agauss(0, a_beta / sqrt(w * l), 1))} l={l * 1u}
.ends

.subckt pfet d g s b w=0.42 l=0.18
vmismatch g gate {agauss(0, a_vt / sqrt(w * l), 1)}
m1 d gate s b pch w={w * 1u * (1 + agauss(0, a_beta / sqrt(w * l), 1))} l={l * 1u}
.ends

.subckt strongarm inp inn clk outp outn vdd vss
xtail tail clk vss vss nfet
xinp left inp tail vss nfet
xinn right inn tail vss nfet
xlatch1 outn outp left vss nfet
xlatch2 outp outn right vss nfet
xlatch3 outn outp vdd vdd pfet
xlatch4 outp outn vdd vdd pfet
xreset1 outn clk vdd vdd pfet
xreset2 outp clk vdd vdd pfet
xreset3 left clk vdd vdd pfet
xreset4 right clk vdd vdd pfet
cleft left vss 3f
cright right vss 3f
coutp outp vss 3f
coutn outn vss 3f
.ends

.model nch nmos level=1 vto=0.45 kp=170u lambda=0.1 gamma=0.4 phi=0.8 cgso=0.5n cgdo=0.5n cbd=0.5f cbs=0.5f
.model pch pmos level=1 vto=-0.45 kp=60u lambda=0.1 gamma=0.4 phi=0.8 cgso=0.5n cgdo=0.5n cbd=0.5f cbs=0.5f
