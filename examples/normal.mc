# The log-likelihood of N samples from a normal distribution.
x[N]: vector(d)
mu: vector(d)
Sigma: spd(d)

l = -N*d/2*log(2*pi) - N/2*logdet(Sigma) - sum((x[i] - mu)'*inv(Sigma)*(x[i] - mu), i)/2
