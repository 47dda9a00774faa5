# One start each, from random objects.
macqueen: {use: k_means, algorithm: macqueen, init: random, starts: 1}
forgy: {use: k_means, algorithm: forgy, init: random, starts: 1}
jancey: {use: k_means, algorithm: jancey, init: random, starts: 1}
convergent: {use: k_means, algorithm: convergent, init: random, starts: 1}
