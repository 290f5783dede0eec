package attempt

import "strconv"

// Machine is what a run ran on. What is not known is empty.
type Machine struct {
	CPU    string `json:"cpu,omitempty"`
	Cores  int    `json:"cores,omitempty" doc:"Those that the run could use"`
	Kernel string `json:"kernel,omitempty"`
	System string `json:"system,omitempty" doc:"The distribution and its release"`
	Image  string `json:"image,omitempty" doc:"That of the pod or the CI job"`
}

// Difference is one way in which two machines differ.
type Difference struct {
	What   string `json:"what" enum:"CPU,cores,kernel,system,image"`
	Before string `json:"before"`
	After  string `json:"after"`
}

// Against returns how a machine differs from an earlier one, and whether anything is known of both.
func (m Machine) Against(earlier Machine) (differences []Difference, known bool) {
	for _, d := range []Difference{
		{"CPU", earlier.CPU, m.CPU}, {"cores", earlier.cores(), m.cores()}, {"kernel", earlier.Kernel, m.Kernel},
		{"system", earlier.System, m.System}, {"image", earlier.Image, m.Image},
	} {
		if d.Before == "" || d.After == "" {
			continue
		}
		if known = true; d.Before != d.After {
			differences = append(differences, d)
		}
	}
	return differences, known
}

func (m Machine) cores() string {
	if m.Cores == 0 {
		return ""
	}
	return strconv.Itoa(m.Cores)
}

// With returns the machine with each of its texts changed.
func (m Machine) With(change func(string) string) Machine {
	m.CPU, m.Kernel, m.System, m.Image = change(m.CPU), change(m.Kernel), change(m.System), change(m.Image)
	return m
}
