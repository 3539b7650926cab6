"""The references that the built-in estimators cite."""

KIM_LIU_KOLAR = (
    "Kim B, Liu S, Kolar M (2021). Two-sample inference for high-dimensional Markov networks. "
    "J R Stat Soc B 83, 939–962."
)
ZHOU_TAN_LU = (
    "Zhou X, Tan KM, Lu J. Inferring hub nodes on differential Gaussian graphical models. "
    "Statistica Sinica, doi:10.5705/ss.202023.0298."
)
